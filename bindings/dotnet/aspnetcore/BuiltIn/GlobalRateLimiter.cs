using System.Threading.RateLimiting;

namespace Sluicegate.AspNetCore.BuiltIn;

/// <summary>
/// The built-in middleware tries its global limiter and then the endpoint's, and asks both again if either says no. This never
/// answers the first time, so that neither is charged twice.
/// </summary>
internal sealed class GlobalRateLimiter(AnyLimiter limiter, Func<HttpContext, string> key) : PartitionedRateLimiter<HttpContext>
{
    public override RateLimiterStatistics? GetStatistics(HttpContext resource) => null;

    protected override RateLimitLease AttemptAcquireCore(HttpContext resource, int permitCount) => Permit.Undecided;

    protected override async ValueTask<RateLimitLease> AcquireAsyncCore(HttpContext resource, int permitCount, CancellationToken cancellationToken)
    {
        await using RateLimiter keyed = RateLimiterExtensions.Keyed(limiter, key(resource));
        return await keyed.AcquireAsync(permitCount, cancellationToken);
    }
}
