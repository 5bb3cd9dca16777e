namespace Sluicegate.Interop;

/// <summary>The async forms on a remote store. Cancelling one abandons its call, which the library still ends.</summary>
internal static class RemoteCall
{
    public static async ValueTask<Decision> Decide(Call call, CancellationToken cancellationToken) =>
        new(call.Limiter, (await Send(call, static call => call.Start(), cancellationToken).ConfigureAwait(false)).Decision);

    public static async ValueTask Edit(Call call, CancellationToken cancellationToken) =>
        await Send(call, static call => call.Start(), cancellationToken).ConfigureAwait(false);

    public static async ValueTask<Decision> ConsumeAll(LimitItem[] items, CancellationToken cancellationToken)
    {
        Reply reply = await Send(items, static items => NativeItems.Start(Operation.ConsumeAll, items), cancellationToken).ConfigureAwait(false);
        return new Decision(items[reply.Decision.Index].Limiter, reply.Decision);
    }

    /// <summary>This serves a local store too.</summary>
    public static async ValueTask<Attempt> Attempt(LimitItem[] items, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        Task<Reply> call = NativeItems.Start(Operation.Attempt, items);
        try
        {
            Admission admission = (await call.WaitAsync(cancellationToken).ConfigureAwait(false)).Checked().Admission;
            NativeDecision decision = admission.Decision!.Value;
            return new Attempt(new Decision(items[decision.Index].Limiter, decision), admission.Permit);
        }
        catch (OperationCanceledException)
        {
            _ = FailWhenAnswered();
            throw;
        }

        // Otherwise a block would start only at the next garbage collection.
        async Task FailWhenAnswered() => (await call.ConfigureAwait(false)).Admission.Permit?.Dispose();
    }

    public static async ValueTask<IReadOnlyList<RuleUsage>> Usage(Limiter limiter, Key key, CancellationToken cancellationToken)
    {
        Reply reply = await Send(
            key, key => AsyncCall.Start(Operation.Usage, limiter.Handle, key), cancellationToken).ConfigureAwait(false);
        return Report.Read(reply.Text, RuleUsage.ReadAll);
    }

    public static async ValueTask<StoreRecord?> Inspect(Store store, string name, Key key, CancellationToken cancellationToken)
    {
        Reply reply = await Send(
            key,
            key => AsyncCall.Start(Operation.Inspect, store.Handle, key, name: Setting.Required("the name", name)),
            cancellationToken).ConfigureAwait(false);
        return Report.Read(reply.Text, StoreRecord.Read);
    }

    public static async ValueTask Ping(Store store, CancellationToken cancellationToken) =>
        await Send(store, static store => AsyncCall.Start(Operation.Ping, store.Handle), cancellationToken).ConfigureAwait(false);

    /// <summary>Null at the end. This serves a local store too.</summary>
    public static async ValueTask<byte[]?> NextKey(KeysHandle listing, CancellationToken cancellationToken) =>
        (await Send(listing, static listing => AsyncCall.Start(Operation.NextKey, listing), cancellationToken).ConfigureAwait(false)).Text;

    /// <summary>This serves a local store too.</summary>
    public static async ValueTask<bool> Renew(LeaseHandle lease, CancellationToken cancellationToken) =>
        (await Send(lease, static lease => AsyncCall.Start(Operation.Renew, lease), cancellationToken).ConfigureAwait(false)).Number != 0;

    public static async ValueTask<Reply> Send<T>(T argument, Func<T, Task<Reply>> start, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        return (await start(argument).WaitAsync(cancellationToken).ConfigureAwait(false)).Checked();
    }
}
