'use strict'

// The options that the addon defines. It checks their ranges, and this their types.

/** @import { OptionTables, OptionValues } from '../types/addon.js' */

const { addon } = require('./addon.js')
const check = require('./check.js')

const TABLES = addon.optionTables()

/**
 * @param {keyof OptionTables} table
 * @returns {string[]}
 */
function optionNames(table) {
  return TABLES[table].map(({ name }) => name)
}

/**
 * @param {keyof OptionTables} table
 * @param {Record<string, unknown>} given
 * @returns {OptionValues}
 */
function optionValues(table, given) {
  return TABLES[table].map(({ name, check: type }) =>
    given[name] === undefined ? undefined : check[type](name, given[name]),
  )
}

module.exports = { optionNames, optionValues }
