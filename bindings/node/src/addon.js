'use strict'

/** @returns {import('../types/addon.js').Addon} */
function load() {
  try {
    // @ts-expect-error TypeScript doesn't resolve addons.
    return require('../sluicegate.node')
  } catch (cause) {
    throw new Error(
      "Sluicegate's addon is missing, or was built for another system: run `npm install` in its checkout, with Rust installed and scripts allowed",
      { cause },
    )
  }
}

module.exports = { addon: load() }
