using System.Diagnostics;
using Sluicegate.Interop;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>A policy that has been checked, and stands between a request and what serves it.</summary>
internal sealed class BoundPolicy
{
    private readonly string _tag;
    private readonly BoundLimit[] _limits;
    private readonly Metrics _metrics;
    private readonly Gate _gate;
    private readonly Counting _counting;
    private readonly Func<HttpContext, ValueTask<bool>>? _skip;
    private readonly Func<HttpContext, Refusal, Task>? _onRefused;

    public BoundPolicy(string tag, BoundLimit[] limits, RequestPolicy policy, SluicegateOptions options, string? message, Metrics metrics)
    {
        (_tag, _limits, _metrics, _onRefused) = (tag, limits, metrics, policy.OnRefused ?? options.OnRefused);
        _skip = SkipIn(policy) ?? SkipIn(options);
        _counting = Counting.In(policy) ?? Counting.In(options) ?? new(CountedResponses.All);
        _gate = new Gate(
            ProxiesIn(policy) ?? ProxiesIn(options),
            _counting.Responses.ToString(),
            (policy.Headers ?? options.Headers)?.ToString(),
            message ?? policy.Message ?? options.Message);
        Gate.Check([.. limits.Select(limit => limit.Declared(Array.FindIndex(limits, limit.HasKeyOf)))]);
    }

    public bool NeedsRoute => Array.Exists(_limits, static limit => limit.PerRoute);

    public async Task ServeAsync(HttpContext context, RequestState state, string route, RequestDelegate next)
    {
        if (await AdmitAsync(context, state, route) is not (Admission admission, var decision))
        {
            await next(context);
            return;
        }

        using PermitHandle? permit = admission.Permit;
        state.Applied = admission.Applied ?? state.Applied;
        state.Show(admission.Headers, decision);
        if (admission.Status != 0)
        {
            var refusal = new Refusal(admission, decision, state.ShadowResults);
            context.Response.StatusCode = refusal.Status;
            await (_onRefused?.Invoke(context, refusal) ?? refusal.WriteAsync(context.Response));
        }
        else if (permit is null)
        {
            await next(context);
        }
        else
        {
            await ServeWith(permit, context, state, next);
        }
    }

    private static Func<HttpContext, ValueTask<bool>>? SkipIn(PolicySettings settings) =>
        Callback.Either(nameof(settings.Skip), settings.Skip, settings.SkipAsync);

    private static string? ProxiesIn(PolicySettings settings) =>
        settings.ProxyCount is int count ? FormattableString.Invariant($"{count} {settings.TrustedProxies}") : settings.TrustedProxies;

    private async Task ServeWith(PermitHandle permit, HttpContext context, RequestState state, RequestDelegate next)
    {
        CancellationToken aborted = context.RequestAborted;
        bool isSettled = false;

        async Task Settle(bool hasThrown = false)
        {
            if (isSettled)
            {
                return;
            }

            isSettled = true;
            int status = state.MarkedStatus ?? (hasThrown ? StatusCodes.Status500InternalServerError : await _counting.StatusOf(context));

            // A request that got no response counts, whatever status its handler chose.
            if (!aborted.IsCancellationRequested && !permit.IsClosed)
            {
                await permit.SettleAsync(status);
            }
        }

        await using CancellationTokenRegistration onAbort = aborted.Register(permit.Dispose);
        context.Response.OnStarting(() => Settle());
        try
        {
            await next(context);
        }
        catch
        {
            await Settle(hasThrown: true);
            throw;
        }

        await Settle();
    }

    /// <summary>Null if the request is skipped, or no limit applies to it.</summary>
    private async ValueTask<(Admission, Decision?)?> AdmitAsync(HttpContext context, RequestState state, string route)
    {
        if (_skip is not null && await _skip(context))
        {
            return null;
        }

        (List<AnyLimiter> limiters, List<Part> parts) = (new(_limits.Length), new(_limits.Length));
        foreach (BoundLimit limit in _limits)
        {
            if (await limit.ApplyTo(context) is (AnyLimiter limiter, Part part))
            {
                limiters.Add(limiter);
                parts.Add(part);
            }
        }

        if (parts.Count == 0)
        {
            return null;
        }

        long start = Stopwatch.GetTimestamp();
        Admission admission = await _gate.AdmitAsync(new RequestInfo(parts, Arrival.AddressesOf(context), route, state.Applied));
        TimeSpan elapsed = Stopwatch.GetElapsedTime(start);
        state.AddShadowResults(admission.Shadows);
        admission = await admission.HoldAsync(context.RequestAborted);
        Decision? decision = admission.Decision is NativeDecision native ? new Decision(limiters[(int)native.Index].Rate!, native) : null;
        _metrics.Record(_tag, route, admission, decision, elapsed);
        return (admission, decision);
    }
}
