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

/** @returns {typeof import('../types/addon.js')} The one that a checkout built, or else one of the package's. */
function load() {
  const paths = ['sluicegate', `prebuilt/${system}`, `prebuilt/${system}-musl`]
  const failures = []
  for (const path of paths.map((name) => join(__dirname, `../${name}.node`)).filter(existsSync)) {
    try {
      return require(path)
    } catch (failure) {
      failures.push(failure)
    }
  }
  if (!existsSync(join(__dirname, 'addon.js'))) throw new Error(BUNDLED)
  throw new AggregateError(
    failures,
    `Sluicegate has no addon that loads on ${system}: install it from its git URL or a checkout, with Rust installed and scripts allowed`,
  )
}

module.exports = { addon: load() }
