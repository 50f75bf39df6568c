// Times contenders in turns, so that a change in the machine's speed falls on all alike. All run
// on one thread, so CPU time is their latency, less what other processes take.
const WARM_UP_MS = 700; // V8 optimises hot code only after it has run for a while.
const TURN_MS = 40;

/**
 * @param {() => unknown} run
 * @param {number} duration
 */
async function timesOver(run, duration) {
  const times = [];
  for (const end = performance.now() + duration; performance.now() < end;) {
    const start = process.cpuUsage();
    await run();
    const { user, system } = process.cpuUsage(start);
    times.push((user + system) / 1000);
  }
  return times;
}

/** @param {number[]} values */
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1] ?? NaN;

/**
 * The median milliseconds of a run of each.
 *
 * @param {() => unknown} first
 * @param {() => unknown} second
 * @param {number} rounds
 * @returns {Promise<[number, number]>}
 */
export async function race(first, second, rounds) {
  await timesOver(first, WARM_UP_MS);
  await timesOver(second, WARM_UP_MS);
  const [a, b] = /** @type {[number[], number[]]} */ ([[], []]);
  for (let round = 0; round < rounds; round++) {
    a.push(...(await timesOver(first, TURN_MS)));
    b.push(...(await timesOver(second, TURN_MS)));
  }
  return [median(a), median(b)];
}
