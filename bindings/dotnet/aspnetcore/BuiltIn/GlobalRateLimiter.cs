using System.Threading.RateLimiting;
using Sluicegate.AspNetCore.Pipeline;

namespace Sluicegate.AspNetCore.BuiltIn;

/// <summary>
/// The built-in middleware tries its global limiter and then the endpoint's, and asks both again if either says no. This never
/// answers the first time, so that neither is charged twice.
/// </summary>
internal sealed class GlobalRateLimiter(AnyLimiter limiter, Func<HttpContext, string?>? key) : PartitionedRateLimiter<HttpContext>
{
    public override RateLimiterStatistics? GetStatistics(HttpContext resource) => null;

    protected override RateLimitLease AttemptAcquireCore(HttpContext resource, int permitCount) => Permit.Undecided;

    protected override async ValueTask<RateLimitLease> AcquireAsyncCore(HttpContext resource, int permitCount, CancellationToken cancellationToken)
    {
        if (Uncounted.IsPreflight(resource.Request) || Uncounted.IsRerun(resource) || Uncounted.IsStaticAsset(resource.GetEndpoint()))
        {
            return Permit.Free;
        }

        await using var keyed = new KeyedRateLimiter(limiter, key?.Invoke(resource), resource);
        return await keyed.AcquireAsync(permitCount, cancellationToken);
    }
}
