'use strict'

// Telling a framework that trusts every proxy from one that trusts some. A setting can be a list, a count or a function, so the
// test is whether it believes a long chain of strangers.

/** Stands for the client of such a framework. The gate then takes the nearest hop. */
const TRUSTS_EVERYONE = '*'

/** An address that is reserved, and nobody's proxy. */
const STRANGER = '192.88.99.254'

/** More proxies than any request passes. */
const TOO_MANY_HOPS = 10

module.exports = { STRANGER, TOO_MANY_HOPS, TRUSTS_EVERYONE }
