// `SetHandler sluicegate-metrics`: the machine's metrics, for Prometheus.

#ifndef METRICS_H
#define METRICS_H

#include "module.h"

// The handler. It declines a request that is for another.
int metrics_serve(request_rec *r);

#endif
