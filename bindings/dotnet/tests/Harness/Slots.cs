namespace Sluicegate.Tests;

/// <summary>Looks at an in-flight limiter's slots.</summary>
internal static class Slots
{
    /// <summary>Whether the key "a" has a slot to give.</summary>
    public static bool IsFree(InFlightLimiter limiter)
    {
        using Lease lease = limiter.Acquire("a");
        return lease.Allowed;
    }
}
