using System.Threading.RateLimiting;
using Sluicegate.Interop;

namespace Sluicegate.AspNetCore.BuiltIn;

/// <summary>An answer, as System.Threading.RateLimiting gives one. Disposing it frees its slot, if it has one.</summary>
internal sealed class Permit(bool isAcquired, Admission? admission = null, Decision? decision = null) : RateLimitLease
{
    /// <summary>Nothing was counted, and only <c>AcquireAsync</c> can give the answer.</summary>
    public static Permit Undecided { get; } = new(isAcquired: false);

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

    public Task WriteRefusalAsync(HttpResponse response)
    {
        if (admission is not { Status: not 0 } refused)
        {
            return Task.CompletedTask;
        }

        foreach ((string name, string value) in refused.Headers)
        {
            response.Headers[name] = value;
        }

        return new Refusal(refused, decision).WriteAsync(response);
    }

    protected override void Dispose(bool disposing)
    {
        admission?.Permit?.Dispose();
        base.Dispose(disposing);
    }
}
