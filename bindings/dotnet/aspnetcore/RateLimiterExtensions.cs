using System.Threading.RateLimiting;
using Microsoft.AspNetCore.RateLimiting;
using Sluicegate.AspNetCore.BuiltIn;

namespace Sluicegate.AspNetCore;

/// <summary>Sluicegate's limiters, for System.Threading.RateLimiting and ASP.NET Core's own middleware.</summary>
public static class RateLimiterExtensions
{
    /// <summary>One key of the limiter. Disposing the result leaves the limiter and its counts alone.</summary>
    /// <remarks>On a remote store, <c>AttemptAcquire</c> counts nothing and always says no: call <c>AcquireAsync</c>.</remarks>
    public static RateLimiter AsRateLimiter(this Limiter limiter, string key) => Keyed(limiter, key);

    /// <inheritdoc cref="AsRateLimiter(Limiter, string)"/>
    public static RateLimiter AsRateLimiter(this InFlightLimiter limiter, string key) => Keyed(limiter, key);

    /// <summary>For <see cref="RateLimiterOptions.GlobalLimiter"/>. It is charged once for a request, whatever the endpoint's limiter says.</summary>
    public static PartitionedRateLimiter<HttpContext> AsGlobalLimiter(this Limiter limiter, Func<HttpContext, string> key) => Global(limiter, key);

    /// <inheritdoc cref="AsGlobalLimiter(Limiter, Func{HttpContext, string})"/>
    public static PartitionedRateLimiter<HttpContext> AsGlobalLimiter(this InFlightLimiter limiter, Func<HttpContext, string> key) =>
        Global(limiter, key);

    /// <summary>Sets <see cref="RateLimiterOptions.OnRejected"/> to send Sluicegate's status, headers and body when one of its limiters refuses.</summary>
    public static RateLimiterOptions UseSluicegateRefusals(this RateLimiterOptions options)
    {
        ArgumentNullException.ThrowIfNull(options);
        options.OnRejected = static (rejected, _) =>
            new ValueTask((rejected.Lease as Permit)?.WriteRefusalAsync(rejected.HttpContext.Response) ?? Task.CompletedTask);
        return options;
    }

    internal static KeyedRateLimiter Keyed(AnyLimiter limiter, string key) =>
        new(limiter ?? throw ConfigException.Null("the limiter"), key ?? throw ConfigException.Null("the key"));

    private static GlobalRateLimiter Global(AnyLimiter limiter, Func<HttpContext, string> key) =>
        new(limiter ?? throw ConfigException.Null("the limiter"), key ?? throw ConfigException.Null("the key function"));
}
