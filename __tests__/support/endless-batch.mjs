// Runs items that end at once, on a clock that each moves by a millisecond, until a timer aborts them.
import { CircuitBreaker, Executor, retryEach } from '../../dist/index.mjs';

const [breaker, stop] = [new CircuitBreaker(), new AbortController()];
if (process.argv[2] === 'are refused') breaker.isolate();

let [items, itemsAtTurn, itemsBetweenTurns, thrown] = [0, 0, 0];
performance.now = () => items;
function* endless() {
  for (;;) yield items++;
}
const timer = setInterval(() => {
  itemsBetweenTurns = Math.max(itemsBetweenTurns, items - itemsAtTurn);
  itemsAtTurn = items;
  if (items > 2000) stop.abort('stop');
}, 0);

try {
  const executor = new Executor().withCircuitBreaker(breaker);
  for await (const end of retryEach(executor, endless(), () => {}, {
    signal: stop.signal,
    maxStall: 0,
  })) {
    void end;
  }
} catch (reason) {
  thrown = reason;
}
clearInterval(timer);
console.log(JSON.stringify({ thrown, itemsBetweenTurns }));
