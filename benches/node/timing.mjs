// Timing contenders in turns, so that a busy machine slows them all alike.

/**
 * @typedef {object} Contender
 * @property {string} name
 * @property {(key: string) => Promise<boolean>} isAllowed
 *
 * @typedef {object} Timing Medians over the rounds.
 * @property {number} perSecond Decisions a second.
 * @property {number} cpuMicros This process's CPU time for a decision, on all of its threads.
 * @property {number} ratio Its decisions a second over the first contender's in the same round.
 */

export const IN_FLIGHT = 64

/**
 * Calls a contender with each of `keys`, of which it must allow `expected`.
 *
 * @param {Contender} contender
 * @param {string[]} keys
 * @param {number} expected
 * @returns {Promise<Omit<Timing, 'ratio'>>}
 */
export async function round({ name, isAllowed }, keys, expected) {
  let [next, allowed] = [0, 0]
  const lane = async () => {
    while (next < keys.length) if (await isAllowed(keys[next++])) allowed++
  }
  const [start, cpu] = [performance.now(), process.cpuUsage()]
  await Promise.all(Array.from({ length: IN_FLIGHT }, lane))
  const [ms, { user, system }] = [performance.now() - start, process.cpuUsage(cpu)]
  if (allowed !== expected) throw new Error(`${name} allowed ${allowed} calls, not ${expected}`)
  return { perSecond: (keys.length / ms) * 1000, cpuMicros: (user + system) / keys.length }
}

/**
 * Runs that many rounds, after one that warms up.
 *
 * @param {Contender[]} contenders
 * @param {number} rounds
 * @param {string[]} keys
 * @param {number} expected
 * @returns {Promise<Timing[]>}
 */
export async function compare(contenders, rounds, keys, expected) {
  /** @type {Omit<Timing, 'ratio'>[][]} */
  const results = []
  while (results.length <= rounds) {
    const turns = []
    for (const contender of contenders) turns.push(await round(contender, keys, expected))
    results.push(turns)
  }
  const timed = results.slice(1)
  return contenders.map((_, own) => ({
    perSecond: median(timed.map((turns) => turns[own].perSecond)),
    cpuMicros: median(timed.map((turns) => turns[own].cpuMicros)),
    ratio: median(timed.map((turns) => turns[own].perSecond / turns[0].perSecond)),
  }))
}

/**
 * @param {number[]} values
 * @returns {number}
 */
function median(values) {
  return values.sort((a, b) => a - b)[Math.floor(values.length / 2)]
}
