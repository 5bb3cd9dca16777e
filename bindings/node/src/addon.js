'use strict'

const { existsSync, readFileSync } = require('node:fs')
const { join } = require('node:path')

/** @returns {string} The addon that a checkout built, or else the one that the package has for this system. */
function path() {
  const built = join(__dirname, '../sluicegate.node')
  if (existsSync(built)) return built
  const isMusl =
    process.platform === 'linux' && readFileSync('/proc/self/maps', 'latin1').includes('/ld-musl-')
  return join(__dirname, `../prebuilt/${process.platform}-${process.arch}${isMusl ? '-musl' : ''}.node`)
}

/** @returns {import('../types/addon.js').Addon} */
function load() {
  try {
    return require(path())
  } catch (cause) {
    throw new Error(
      `Sluicegate has no addon that loads on ${process.platform}-${process.arch}: install it from its git URL or a checkout, with Rust installed and scripts allowed`,
      { cause },
    )
  }
}

module.exports = { addon: load() }
