// A minifier cannot shorten a property's name, since it cannot know who else reads it. These are
// read only inside this package, so the build shortens them. That keeps 500 bytes out of a bundle.
// Leave out any name that is public, is stored, is read from another library, or shows in a stack.
import { transformSync } from 'esbuild';

const INTERNAL = `
  abandon abortStop acceptance accepts addTo admit alarm announce atMostOnce awaitAnswer begin
  byPolicy byStatus callBeforeRetry callersSignal carriedOver checkMovable classification
  closeAfter conclude consult controller Cutoff cutoff deadlineError dismiss eachError
  endReservation ends endsAt errorFor execution expiry faultStop filtered firstUrl formula gated
  gates given giveUp handle held hold stopIfNo inCallersShape inspect interruption interrupts
  isCutShort isFailure isNew isRetry isStreamed judgement keyed knownKey knownLinks knownRule
  knownState labelLazily links marked markedDelay maxDuration maxHint maxWait objection obstacle
  onEnd oneShot onFailure onStart onVerdict original outcome owner panics passesFilters
  policy prepare present publish readBody receive receiveThrown release releaseHeld reserve
  reserved responseOf retriesOverride retryWindow review ring rule ruledOut rules ruling runner
  scope sendable sendAgain sent settings settle shape sleep spare statusCodes statusOf
  stoppedByHandler thrown timer unlink verdict veto wake wasDirect work
`
  .trim()
  .split(/\s+/);

const mangleProps = new RegExp(`^(${INTERNAL.join('|')})$`);

/** One set of names serves every chunk and format, so the ESM and the CommonJS copy agree. */
export function shortNames() {
  let mangleCache;
  return {
    name: 'short-names',
    buildEnd() {
      // The shortest names go to the engine, which is in every bundle.
      const engine = [...this.getModuleIds()].filter((id) =>
        /src.(engine|errors|executor)/.test(id),
      );
      const words = engine.flatMap((id) => this.getModuleInfo(id).code.match(/\w+/g) ?? []);
      const uses = [...words.filter((word) => mangleProps.test(word)), ...INTERNAL];
      const sample = uses.map((name) => `x.${name}`).join(';');
      ({ mangleCache } = transformSync(sample, { mangleProps, mangleCache: {} }));
    },
    renderChunk(code) {
      const quoted = INTERNAL.find((name) => code.includes(`'${name}'`));
      if (quoted) this.error(`'${quoted}' is also a string, which may be used as a key`);
      return transformSync(code, { mangleProps, mangleCache, charset: 'utf8' }).code;
    },
  };
}
