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
    }

    /// <summary>0 to serve the request; else the status to refuse it with.</summary>
    public int Status { get; }

    public Reason Reason { get; }

    public NativeDecision? Decision { get; }

    public long Delay { get; }

    public KeyValuePair<string, string>[] Headers { get; }

    public string? Body { get; }

    public PermitHandle? Permit { get; }

    /// <summary>Serves a bucket's delay. Cancelling refunds the request.</summary>
    public async Task HoldAsync(CancellationToken cancellationToken)
    {
        try
        {
            for (long left = Delay; left > 0; left -= Pause.Longest)
            {
                await Pause.SleepAsync(left, cancellationToken).ConfigureAwait(false);
            }
        }
        catch (OperationCanceledException) when (Permit is not null)
        {
            await Permit.SettleAsync(Native.Unserved).ConfigureAwait(false);
            Permit.Dispose();
            throw;
        }
    }
}
