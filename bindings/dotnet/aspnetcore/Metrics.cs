using System.Diagnostics;
using System.Diagnostics.Metrics;
using Sluicegate.Interop;

namespace Sluicegate.AspNetCore;

/// <summary>The middleware's instruments. No tag comes from a request, or from a limiter that one chose.</summary>
internal sealed class Metrics(IMeterFactory meters)
{
    private const string Name = SluicegateMetrics.MeterName;

    private readonly Counter<long> _requests =
        meters.Create(Name).CreateCounter<long>("sluicegate.requests", "{request}", "Requests that a policy admitted or refused.");

    private readonly Histogram<double> _duration =
        meters.Create(Name).CreateHistogram<double>("sluicegate.check.duration", "s", "How long the store took to answer for a request.");

    public void Record(string policy, string route, Admission admission, Decision? decision, TimeSpan duration)
    {
        _duration.Record(duration.TotalSeconds, new KeyValuePair<string, object?>("sluicegate.policy", policy));
        if (_requests.Enabled)
        {
            _requests.Add(1, new TagList
            {
                { "sluicegate.policy", policy },
                { "http.route", route },
                { "sluicegate.allowed", admission.Status == 0 },
                { "sluicegate.reason", Gate.NameOf(decision?.Reason ?? admission.Reason) },
                { "sluicegate.degraded", decision?.Degraded ?? admission.Reason == Reason.StoreError },
            });
        }
    }
}
