'use strict'

// The name of the limiter behind each of the addon's handles, which can have no properties.

/** @import { InFlightLimiterHandle, LimiterHandle, Part } from '../types/addon.js' */

/** @type {WeakMap<LimiterHandle | InFlightLimiterHandle, string>} */
const names = new WeakMap()

/** @type {(handle: LimiterHandle | InFlightLimiterHandle, name: string) => void} */
const setName = (handle, name) => void names.set(handle, name)

/** @type {(handle: LimiterHandle | InFlightLimiterHandle | null) => string} */
const nameOf = (handle) => (handle && names.get(handle)) ?? ''

/** @type {(part: Part) => string} */
const nameOfPart = ([rate, inFlight]) => nameOf(rate ?? inFlight ?? null)

module.exports = { nameOf, nameOfPart, setName }
