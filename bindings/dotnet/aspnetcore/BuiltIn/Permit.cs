using System.Threading.RateLimiting;
using Sluicegate.AspNetCore.Pipeline;
using Sluicegate.Interop;

namespace Sluicegate.AspNetCore.BuiltIn;

/// <summary>An answer, as System.Threading.RateLimiting gives one. Disposing it frees its slot, if it has one.</summary>
internal sealed class Permit(bool isAcquired, Admission? admission = null, Decision? decision = null) : RateLimitLease
{
    /// <summary>Nothing was counted, and only <c>AcquireAsync</c> can give the answer.</summary>
    public static Permit Undecided { get; } = new(isAcquired: false);

    /// <summary>For a request that is not counted.</summary>
    public static Permit Free { get; } = new(isAcquired: true);

    public override bool IsAcquired => isAcquired;

    public override IEnumerable<string> MetadataNames =>
        new[] { MetadataName.RetryAfter.Name, MetadataName.ReasonPhrase.Name }.Where(name => TryGetMetadata(name, out _));

    public override bool TryGetMetadata(string metadataName, out object? metadata)
    {
        metadata = isAcquired ? null
            : metadataName == MetadataName.RetryAfter.Name ? decision?.RetryAfter
            : metadataName == MetadataName.ReasonPhrase.Name && (decision?.Reason ?? admission?.Reason) is Reason reason ? Gate.NameOf(reason)
            : null;
        return metadata is not null;
    }

    public Task WriteRefusalAsync(HttpContext context)
    {
        if (admission is not { Status: not 0 } refused)
        {
            return Task.CompletedTask;
        }

        var state = RequestState.Of(context);
        state.Show(refused.Headers, decision);
        return new Refusal(refused, decision, state.ShadowResults).WriteAsync(context.Response);
    }

    protected override void Dispose(bool disposing)
    {
        admission?.Permit?.Dispose();
        base.Dispose(disposing);
    }
}
