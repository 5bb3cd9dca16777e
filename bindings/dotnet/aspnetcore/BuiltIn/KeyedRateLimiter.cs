using System.Diagnostics;
using System.Threading.RateLimiting;
using Microsoft.Extensions.DependencyInjection;
using Sluicegate.AspNetCore.Pipeline;
using Sluicegate.Interop;

namespace Sluicegate.AspNetCore.BuiltIn;

/// <summary>One key of a limiter. The counts are in the store, so disposing this loses nothing.</summary>
/// <remarks>With a context it serves only that request, which it counts once, and a null key is the client's.</remarks>
internal sealed class KeyedRateLimiter(AnyLimiter limiter, string? key, HttpContext? context = null) : RateLimiter
{
    private static readonly Lazy<Gate> s_gate = new(static () => new Gate());

    private long _lastUsed = Stopwatch.GetTimestamp();

    // The middleware drops an idle partition at its next sweep, and one that is for a single request needn't stay.
    public override TimeSpan? IdleDuration => context is not null ? TimeSpan.MaxValue : Stopwatch.GetElapsedTime(Volatile.Read(ref _lastUsed));

    // Only the store knows them, and asking it could hold this thread.
    public override RateLimiterStatistics? GetStatistics() => null;

    protected override RateLimitLease AttemptAcquireCore(int permitCount)
    {
        RequestInfo info = Begin(permitCount);
        if (info.IsRemote)
        {
            return Permit.Undecided;
        }

        if (permitCount == 0 && limiter.Rate is Limiter rate)
        {
            return Peeked(rate.Peek(key!));
        }

        Admission admission = s_gate.Value.Admit(info);
        if (context is not null && (admission.Status != 0 || admission.Delay != 0))
        {
            PendingAdmission.Keep(context, limiter, key, permitCount, admission);
            return admission.Status == 0 ? Permit.Undecided : Answer(admission, permitCount);
        }

        if (admission.Delay == 0)
        {
            return Answer(admission, permitCount);
        }

        using PermitHandle permit = admission.Permit!;
        permit.Settle(Native.Unserved);
        return Permit.Undecided;
    }

    protected override async ValueTask<RateLimitLease> AcquireAsyncCore(int permitCount, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        RequestInfo info = Begin(permitCount);
        if (permitCount == 0 && limiter.Rate is Limiter rate)
        {
            return Peeked(await rate.PeekAsync(key!, 1, cancellationToken).ConfigureAwait(false));
        }

        Admission admission = context?.Features.Get<PendingAdmission>()?.Take(limiter, key, permitCount)
            ?? await s_gate.Value.AdmitAsync(info).ConfigureAwait(false);
        return Answer(await admission.HoldAsync(cancellationToken).ConfigureAwait(false), permitCount);
    }

    private static Permit Peeked(Decision decision) => new(decision.Allowed, decision: decision);

    private RequestInfo Begin(int permitCount)
    {
        if (limiter.Rate is null)
        {
            ArgumentOutOfRangeException.ThrowIfGreaterThan(permitCount, 1);
        }

        Volatile.Write(ref _lastUsed, Stopwatch.GetTimestamp());
        var info = new RequestInfo([limiter.ToPart(key, permitCount)]);
        if (key is null)
        {
            // A rate limiter can be asked without being charged only about a key that is known here.
            ArgumentOutOfRangeException.ThrowIfZero(permitCount);
            _ = context!.RequestServices.GetService<LiveCatalog>() ?? throw Omissions.NoClientKey();
            info = info with { Addresses = Arrival.AddressesOf(context) };
        }

        return context is null || permitCount == 0 ? info : info with { Applied = RequestState.Of(context).Applied };
    }

    private Permit Answer(Admission admission, int permitCount)
    {
        // Asking for no permits asks only whether one is free.
        if (permitCount == 0)
        {
            admission.Permit?.Dispose();
        }

        if (admission.Applied is string applied)
        {
            RequestState.Of(context!).Applied = applied;
        }

        if (context is not null && permitCount != 0)
        {
            RequestState.Of(context).AddShadowResults(admission.Shadows);
        }

        return new(admission.Status == 0, admission, admission.Decision is NativeDecision native ? new Decision(limiter.Rate!, native) : null);
    }
}
