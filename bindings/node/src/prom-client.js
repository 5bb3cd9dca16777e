'use strict'

// The machine's metrics in a registry of prom-client's.

/** @import { Metric } from 'prom-client' */
/** @import * as api from '../types/prom-client.js' */

const promClient = require('prom-client')
const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')

/**
 * @typedef {{ name: string, labels: Record<string, string>, value: number }} Sample
 * @typedef {{ name: string, help: string, type: string, samples: Sample[] }} Family
 */

/** @type {Family[] | undefined} */
let snapshot

/** @returns {Family[]} */
function readFamilies() {
  return JSON.parse(callSync(addon.machineMetricsJson))
}

/** @returns {Family[]} A registry asks all of its metrics in one go, so they share one reading. */
function currentFamilies() {
  if (snapshot === undefined) queueMicrotask(() => (snapshot = undefined))
  return (snapshot ??= readFamilies())
}

/** prom-client's own classes can't be set to counts that are kept elsewhere. */
class MachineMetric {
  /** Every worker of a cluster reads the same counts, so they must not be summed. */
  aggregator = 'first'
  #family

  /** @param {Family} family */
  constructor(family) {
    this.#family = family
    // An OpenMetrics registry takes `_total` off this name.
    this.name = family.name
    this.help = family.help
    this.type = family.type
  }

  /** @returns {Promise<object>} */
  async get() {
    const { name, type, aggregator } = this
    const { help, samples } = currentFamilies().find((it) => it.name === this.#family.name) ?? {
      help: this.help,
      samples: [],
    }
    const values = samples.map(({ name: metricName, labels, value }) =>
      type === 'histogram' ? { metricName, labels, value } : { labels, value },
    )
    return { name, help, type, aggregator, values }
  }

  /**
   * `resetMetrics()` calls this. The counts belong to the whole machine, so they stay.
   *
   * @returns {void}
   */
  reset() {}
}

/** @type {typeof api.collectMetrics} */
function collectMetrics(options) {
  const { register = promClient.register } = /** @type {api.Options} */ (check.options(options, ['register']))
  if (typeof register?.registerMetric !== 'function') {
    throw check.mismatch('register', "a Registry of prom-client's", register)
  }
  for (const family of readFamilies()) {
    if (register.getSingleMetric(family.name) !== undefined) continue
    register.registerMetric(/** @type {Metric} */ (/** @type {unknown} */ (new MachineMetric(family))))
  }
}

module.exports = { collectMetrics }
