'use strict'

const BUNDLED =
  "Sluicegate has been bundled, and can't find its native addon: leave it out of the bundle. In next.config, write " +
  "serverExternalPackages: ['sluicegate']. For esbuild, pass --external:sluicegate. For webpack, write " +
  "externals: [/^sluicegate($|\\/)/] and externalsType: 'commonjs'"

// In a bundle that is an ES module, even Node's own modules can't be required.
if (typeof __dirname === 'undefined') throw new Error(BUNDLED)

const { existsSync } = require('node:fs')
const { join } = require('node:path')

const system = `${process.platform}-${process.arch}`
const packages = (process.platform === 'linux' ? ['-gnu', '-musl'] : ['']).map(
  (libc) => `@sluicegate/${system}${libc}`,
)

/** @returns {typeof import('../types/addon.js')} The one that a checkout built, or else this platform's package. */
function load() {
  const failures = []
  for (const name of [join(__dirname, '../sluicegate.node'), ...packages]) {
    try {
      return require(name)
    } catch (failure) {
      if (/** @type {NodeJS.ErrnoException} */ (failure).code !== 'MODULE_NOT_FOUND') failures.push(failure)
    }
  }
  if (!existsSync(join(__dirname, 'addon.js'))) throw new Error(BUNDLED)
  throw new AggregateError(
    failures,
    `Sluicegate has no addon that loads on ${system}. If ${packages.join(' or ')} exists, install Sluicegate again on ` +
      'this platform, without --omit=optional. Otherwise install it from its git URL, with Rust installed and scripts allowed',
  )
}

module.exports = { addon: load() }
