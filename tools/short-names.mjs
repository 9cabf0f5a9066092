// A minifier cannot shorten a property's name, since it cannot know who else reads it. These are
// read only inside this package, so the build shortens them. That keeps 700 bytes out of a bundle.
// Leave out any name that is public, is stored, is read from another library, or shows in a stack.
import { transformSync } from 'esbuild';

const INTERNAL = `
  abandon abortStop acceptance accepts addTo admit alarm announce ask atMostOnce awaitAnswer beganAt begin
  byPolicy byStatus callBeforeRetry callersSignal carriedOver catches channel checkMovable
  classification classifiers closeAfter collected comparators conclude consult controller
  controllers copy Cutoff cutoff deadlineError dismiss drain eachError ending endReservation ends
  endsAt errorFor execution expiry faultStop filtered filters firstUrl first formula freeDelay gated gates
  given giveUp handle handlers held hold inCallersShape inspect interruption interrupts isCutShort
  isFailure isNew isRetry isStreamed judgement keyed knownKey knownLinks knownRule knownState
  labelLazily latest links marked markedDelay maxDuration maxHint maxWait objection observers
  obstacle onEnd oneShot onFailure onStart onVerdict original outcome owner panics parent
  passesFilters policy prepare present previous priority publish race readBody receive receiveThrown release
  releaseHeld remove reserve reserved responseOf retriesOverride retryWindow review ring rule ruledOut ruledOutBy
  rules ruling runner scope send sendable sendAgain sent settings settle shape shutdownStop sleep
  source spare start statusCodes statusOf stopIfNo stoppedByHandler thrown timer unlink verdict veto wake
  wasDirect work
`
  .trim()
  .split(/\s+/);

/** These are strings too, but never one that is used as the key of an object of ours. */
const ALSO_VALUES = 'closed deadline end failure hint number permit poll shutdown stop'.split(' ');

const NAMES = [...INTERNAL, ...ALSO_VALUES];

const mangleProps = new RegExp(`^(${NAMES.join('|')})$`);

/** Letters that are common in minified code come first, since they compress best. */
const LETTERS = [...'etsirnoahculdfpmgbywvkxEAMSRTOPDNICFLjzq'];
const SHORT_NAMES = [
  ...LETTERS,
  ...LETTERS.flatMap((first) => LETTERS.map((second) => first + second)),
];

/** One set of names serves every chunk and format, so the ESM and the CommonJS copy agree. */
export function shortNames() {
  let mangleCache;
  return {
    name: 'short-names',
    buildEnd() {
      const wordsIn = (ids) =>
        ids.flatMap((id) => this.getModuleInfo(id).code?.match(/\w+/g) ?? []);
      const modules = [...this.getModuleIds()];
      // The shortest names go to the engine, which is in every bundle.
      const engine = wordsIn(
        modules.filter((id) => /src.(engine|errors|executor|observe|queue)/.test(id)),
      );
      const usesOf = (name) => engine.filter((word) => word === name).length;
      const mostUsedFirst = NAMES.map((name) => [name, usesOf(name)]).sort((a, b) => b[1] - a[1]);
      const taken = new Set(wordsIn(modules));
      const free = SHORT_NAMES.filter((name) => name.length === 1 || !taken.has(name));
      mangleCache = Object.fromEntries(mostUsedFirst.map(([name], index) => [name, free[index]]));
    },
    renderChunk(code) {
      const quoted = INTERNAL.find((name) => code.includes(`'${name}'`));
      if (quoted) this.error(`'${quoted}' is also a string, which may be used as a key`);
      return transformSync(code, { mangleProps, mangleCache, charset: 'utf8' }).code;
    },
  };
}
