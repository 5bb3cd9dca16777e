using System.Diagnostics.CodeAnalysis;
using System.Threading.RateLimiting;
using Microsoft.AspNetCore.RateLimiting;
using Sluicegate.AspNetCore.BuiltIn;
using Sluicegate.AspNetCore.Pipeline;

namespace Sluicegate.AspNetCore;

/// <summary>Sluicegate's limiters, for System.Threading.RateLimiting and ASP.NET Core's own middleware.</summary>
public static class RateLimiterExtensions
{
    /// <summary>One key of the limiter. Disposing the result leaves the limiter and its counts alone.</summary>
    /// <remarks>
    /// <para>On a remote store, <c>AttemptAcquire</c> counts nothing and always says no: call <c>AcquireAsync</c>. That serves a
    /// bucket's delay, and cancelling the delay refunds it. Neither waits for a slot.</para>
    /// <para>Permits are the cost, and zero asks whether one is free. An in-flight limiter gives one at a time. A refusal's
    /// metadata has <c>RetryAfter</c> and <c>ReasonPhrase</c>. <c>GetStatistics</c> gives null.</para>
    /// <para>Each call is a decision in the metrics. The built-in middleware asks twice about a request that it refuses or delays,
    /// so give it <see cref="AsPartition(Limiter, HttpContext, string)"/>, which decides once for a request.</para>
    /// </remarks>
    public static RateLimiter AsRateLimiter(this Limiter limiter, string key) => Keyed(limiter, key);

    /// <inheritdoc cref="AsRateLimiter(Limiter, string)"/>
    public static RateLimiter AsRateLimiter(this InFlightLimiter limiter, string key) => Keyed(limiter, key);

    /// <summary>For <c>AddPolicy</c>. It is charged once for a request, and never for a CORS preflight.</summary>
    /// <remarks>With no key it counts for the client's, which takes <c>AddSluicegate</c>.</remarks>
    public static RateLimitPartition<object> AsPartition(this Limiter limiter, HttpContext context, string? key = null) =>
        Partition(limiter, context, key);

    /// <inheritdoc cref="AsPartition(Limiter, HttpContext, string)"/>
    public static RateLimitPartition<object> AsPartition(this InFlightLimiter limiter, HttpContext context, string? key = null) =>
        Partition(limiter, context, key);

    /// <summary>
    /// For <see cref="RateLimiterOptions.GlobalLimiter"/>. It is charged once for a request, whatever the endpoint's limiter says,
    /// and never for a CORS preflight or a static asset.
    /// </summary>
    /// <remarks>With no key it counts for the client's, which takes <c>AddSluicegate</c>.</remarks>
    public static PartitionedRateLimiter<HttpContext> AsGlobalLimiter(this Limiter limiter, Func<HttpContext, string?>? key = null) =>
        Global(limiter, key);

    /// <inheritdoc cref="AsGlobalLimiter(Limiter, Func{HttpContext, string})"/>
    public static PartitionedRateLimiter<HttpContext> AsGlobalLimiter(this InFlightLimiter limiter, Func<HttpContext, string?>? key = null) =>
        Global(limiter, key);

    /// <summary>Sets <see cref="RateLimiterOptions.OnRejected"/> to send Sluicegate's status, headers and body when one of its limiters refuses.</summary>
    public static RateLimiterOptions UseSluicegateRefusals(this RateLimiterOptions options)
    {
        ArgumentNullException.ThrowIfNull(options);
        options.OnRejected = static (rejected, _) =>
            new ValueTask((rejected.Lease as Permit)?.WriteRefusalAsync(rejected.HttpContext) ?? Task.CompletedTask);
        return options;
    }

    private static KeyedRateLimiter Keyed(AnyLimiter limiter, string key) =>
        new(limiter ?? throw ConfigException.Null("the limiter"), key ?? throw ConfigException.Null("the key"));

    private static GlobalRateLimiter Global(AnyLimiter limiter, Func<HttpContext, string?>? key) =>
        new(limiter ?? throw ConfigException.Null("the limiter"), key);

    /// <summary>The middleware tells a partition's limiter nothing about the request, so each request has a partition of its own.</summary>
    [SuppressMessage("Reliability", "CA2000", Justification = "The middleware disposes a partition's limiter.")]
    private static RateLimitPartition<object> Partition(AnyLimiter limiter, HttpContext context, string? key)
    {
        ArgumentNullException.ThrowIfNull(context);
        var keyed = new KeyedRateLimiter(limiter ?? throw ConfigException.Null("the limiter"), key, context);
        return Uncounted.IsPreflight(context.Request) || Uncounted.IsForErrorPage(context)
            ? RateLimitPartition.GetNoLimiter<object>(Permit.Free)
            : RateLimitPartition.Get<object>(keyed, static it => (RateLimiter)it);
    }
}
