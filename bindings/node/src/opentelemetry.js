'use strict'

// The process's counts as OpenTelemetry's observable instruments.

/** @import { MeterProvider } from '@opentelemetry/api' */
/** @import * as api from '../types/opentelemetry.js' */

const { metrics } = require('@opentelemetry/api')
const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')

/**
 * @typedef {{ labels: Record<string, string>, value: number }} Sample
 * @typedef {{ name: string, help: string, type: 'counter' | 'gauge', samples: Sample[] }} Instrument
 */

/** @type {WeakSet<MeterProvider>} */
const observed = new WeakSet()

/** @returns {Instrument[]} Always the same ones, in the same order. */
function readInstruments() {
  return JSON.parse(callSync(addon.processMetricsJson))
}

/** @type {typeof api.observeMetrics} */
function observeMetrics(options) {
  const given = /** @type {api.Options} */ (check.options(options, ['meterProvider']))
  const { meterProvider = metrics.getMeterProvider() } = given
  if (typeof meterProvider?.getMeter !== 'function') {
    throw check.mismatch('meterProvider', "a MeterProvider of OpenTelemetry's", meterProvider)
  }
  if (observed.has(meterProvider)) return
  observed.add(meterProvider)

  const meter = meterProvider.getMeter('sluicegate')
  const observables = readInstruments().map(({ name, help: description, type }) =>
    type === 'gauge'
      ? meter.createObservableGauge(name, { description })
      : meter.createObservableCounter(name, { description }),
  )
  // Worker threads share the counts, so only one thread reports them. Asking now favours the main thread, which starts first.
  addon.becomeReporter()
  meter.addBatchObservableCallback((result) => {
    if (!addon.becomeReporter()) return
    for (const [index, { samples }] of readInstruments().entries()) {
      for (const { labels, value } of samples) result.observe(observables[index], value, labels)
    }
  }, observables)
}

module.exports = { observeMetrics }
