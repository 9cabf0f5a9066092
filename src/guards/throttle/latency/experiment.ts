/** Latency that moves by less than this factor has not moved. In a queue, twice the load doubles it. */
const UNMOVED = 1.3;

const ratio = (a: number, b: number): number => Math.max(a / b, b / a);

/** Finds out whether a service's latency depends on our load. */
export class Experiment {
  private load = NaN;
  private latency = NaN;

  /** Takes one measurement. It gives `true` if the load has halved or doubled, and nothing changed. */
  showsNoEffect(load: number, latency: number): boolean {
    if (ratio(latency, this.latency) < UNMOVED) return ratio(load, this.load) >= 2;
    this.load = load;
    this.latency = latency;
    return false;
  }
}
