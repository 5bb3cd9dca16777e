using System.Diagnostics.CodeAnalysis;
using Sluicegate.Interop;

namespace Sluicegate.AspNetCore.BuiltIn;

/// <summary>
/// A refusal or a delay that <c>AttemptAcquire</c> got for a request. The built-in middleware calls <c>AcquireAsync</c> next, which
/// takes this answer, so that the request is decided and counted once. It is a feature of the request.
/// </summary>
internal sealed class PendingAdmission(AnyLimiter limiter, string? key, int permitCount, Admission admission) : IDisposable
{
    private bool _isTaken;

    [SuppressMessage("Reliability", "CA2000", Justification = "The response disposes it.")]
    public static void Keep(HttpContext context, AnyLimiter limiter, string? key, int permitCount, Admission admission)
    {
        var pending = new PendingAdmission(limiter, key, permitCount, admission);
        context.Features.Get<PendingAdmission>()?.Dispose();
        context.Features.Set(pending);
        context.Response.RegisterForDispose(pending);
    }

    /// <summary>Gives the answer once, and only to the same question.</summary>
    public Admission? Take(AnyLimiter askedLimiter, string? askedKey, int askedCount)
    {
        if (_isTaken || !limiter.IsSameAs(askedLimiter) || key != askedKey || permitCount != askedCount)
        {
            return null;
        }

        _isTaken = true;
        return admission;
    }

    /// <summary>Refunds a delayed request that never came back for its turn.</summary>
    public void Dispose()
    {
        if (!_isTaken)
        {
            _isTaken = true;
            using PermitHandle? permit = admission.Permit;
            permit?.Settle(Native.Unserved);
        }
    }
}
