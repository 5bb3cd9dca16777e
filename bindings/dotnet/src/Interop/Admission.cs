using System.Collections.ObjectModel;

namespace Sluicegate.Interop;

/// <summary>What is to become of a request, in managed memory.</summary>
internal readonly struct Admission
{
    /// <summary>Frees the texts, and takes over the permit.</summary>
    public unsafe Admission(NativeAdmission fields)
    {
        (Status, Reason, Delay) = ((int)fields.Status, (Reason)fields.Reason, fields.Delay);
        Permit = fields.Pass == 0 ? null : new PermitHandle(fields.Pass);
        Decision = fields.HasDecision == 0 ? null : *fields.Decision;
        Headers = fields.Headers == 0 ? [] : NativeText.TakeHeaders(fields.Headers);
        Body = fields.Body == 0 ? null : NativeText.TakeString(fields.Body);
        Applied = fields.Applied == 0 ? null : NativeText.TakeString(fields.Applied);
        Shadows = fields.Shadows == 0 ? null : TakeShadows(fields.Shadows);
    }

    /// <summary>0 to serve the request; else the status to refuse it with.</summary>
    public int Status { get; }

    public Reason Reason { get; }

    public NativeDecision? Decision { get; }

    public long Delay { get; }

    public KeyValuePair<string, string>[] Headers { get; }

    public string? Body { get; }

    /// <summary>What has been counted, for the request's next gate.</summary>
    public string? Applied { get; }

    /// <summary>Null for none. The refusal that ends a delay has none, since they came with the first admission.</summary>
    public IReadOnlyList<ShadowResult>? Shadows { get; }

    public PermitHandle? Permit { get; }

    /// <summary>
    /// Serves a bucket's delay, and gives this admission again, or a refusal if the key was blocked meanwhile. Cancelling refunds
    /// the request.
    /// </summary>
    public async ValueTask<Admission> HoldAsync(CancellationToken cancellationToken)
    {
        if (Delay == 0 || Permit is not PermitHandle permit)
        {
            return this;
        }

        Admission after = (await Steps.FinishAsync(permit, Operation.PassStep, Refund, cancellationToken).ConfigureAwait(false)).Admission;
        if (after.Status == 0)
        {
            return this;
        }

        permit.Dispose();
        return after;

        async Task Refund(Reply last)
        {
            using (permit)
            {
                await permit.SettleAsync(Native.Unserved).ConfigureAwait(false);
            }
        }
    }

    private static ReadOnlyCollection<ShadowResult> TakeShadows(nint json) =>
        Report.Take(json, static shadows => shadows.List(static shadow => new ShadowResult(shadow.String("limiter")!, shadow.Reason())));
}
