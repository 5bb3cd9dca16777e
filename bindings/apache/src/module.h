// Apache's headers in the order that they need, and the module that every file logs as.

#ifndef MODULE_H
#define MODULE_H

#include <stdbool.h>

#include <httpd.h>

#include <ap_expr.h>
#include <apr_lib.h>
#include <apr_strings.h>
#include <http_config.h>
#include <http_log.h>
#include <http_main.h>
#include <http_protocol.h>
#include <http_request.h>

#include <sluicegate.h>

#pragma GCC visibility push(default)
APLOG_USE_MODULE(sluicegate);
#pragma GCC visibility pop

#endif
