'use strict'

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
  throw new AggregateError(
    failures,
    `Sluicegate has no addon that loads on ${system}: install it from its git URL or a checkout, with Rust installed and scripts allowed`,
  )
}

module.exports = { addon: load() }
