'use strict'

/** @typedef {[name: string, value: string][]} HeaderList */

const EXPOSE_HEADERS = 'Access-Control-Expose-Headers'

/**
 * Sets each header, except that the names which a response exposes to other origins are added to.
 *
 * @param {{ get(name: string): unknown, set(name: string, value: string): unknown }} target
 * @param {Iterable<[name: string, value: string]>} headers
 * @returns {void}
 */
function addHeaders(target, headers) {
  for (const [name, value] of headers) {
    const exposed = name === EXPOSE_HEADERS && target.get(name)
    target.set(name, exposed ? [...new Set(`${exposed},${value}`.split(/\s*,\s*/))].join(', ') : value)
  }
}

/**
 * @param {Iterable<[name: string, value: unknown]>} headers
 * @returns {string} As the addon reads them.
 */
function headerLines(headers) {
  return Array.from(headers, ([name, value]) => `${name}: ${value}\n`).join('')
}

module.exports = { EXPOSE_HEADERS, addHeaders, headerLines }
