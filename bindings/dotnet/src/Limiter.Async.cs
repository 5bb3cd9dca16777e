using System.Runtime.CompilerServices;
using Sluicegate.Interop;

namespace Sluicegate;

public sealed partial class Limiter
{
    /// <inheritdoc cref="ConsumeAll"/>
    public static ValueTask<Decision> ConsumeAllAsync(
        ReadOnlySpan<LimitItem> items, CancellationToken cancellationToken = default) => NativeItems.AreRemote(items)
        ? RemoteCall.ConsumeAll(items.ToArray(), cancellationToken)
        : LocalCall.ConsumeAll(items, cancellationToken);

    /// <inheritdoc cref="WaitAll"/>
    public static ValueTask<Decision> WaitAllAsync(
        ReadOnlySpan<LimitItem> items, TimeSpan? timeout = null, CancellationToken cancellationToken = default, int priority = 0) =>
        Waiter.WaitAsync(items.ToArray(), timeout, priority, cancellationToken);

    /// <inheritdoc cref="AttemptAll"/>
    /// <remarks>If it is cancelled after its call was sent, the attempt has failed.</remarks>
    public static ValueTask<Attempt> AttemptAllAsync(ReadOnlySpan<LimitItem> items, CancellationToken cancellationToken = default) =>
        RemoteCall.Attempt(items.ToArray(), cancellationToken);

    /// <inheritdoc cref="Consume"/>
    public ValueTask<Decision> ConsumeAsync(Key key, long cost = 1, CancellationToken cancellationToken = default) =>
        new Call(this, Operation.Consume, key, cost).DecideAsync(cancellationToken);

    /// <inheritdoc cref="Peek"/>
    public ValueTask<Decision> PeekAsync(Key key, long cost = 1, CancellationToken cancellationToken = default) =>
        new Call(this, Operation.Peek, key, cost).DecideAsync(cancellationToken);

    /// <inheritdoc cref="Reserve"/>
    public ValueTask<Decision> ReserveAsync(
        Key key, long cost = 1, TimeSpan? maxWait = null, CancellationToken cancellationToken = default) =>
        new Call(this, Operation.Reserve, key, cost, Microseconds.FromTimeout(maxWait)).DecideAsync(cancellationToken);

    /// <inheritdoc cref="Wait"/>
    public ValueTask<Decision> WaitAsync(
        Key key, long cost = 1, TimeSpan? timeout = null, CancellationToken cancellationToken = default, int priority = 0) =>
        Waiter.WaitAsync([new(this, key, cost)], timeout, priority, cancellationToken);

    /// <inheritdoc cref="Attempt(Key)"/>
    /// <remarks>If it is cancelled after its call was sent, the attempt has failed.</remarks>
    public ValueTask<Attempt> AttemptAsync(Key key, CancellationToken cancellationToken = default) =>
        RemoteCall.Attempt([new(this, key)], cancellationToken);

    /// <inheritdoc cref="Charge"/>
    public ValueTask<Decision> ChargeAsync(Key key, long cost = 1, CancellationToken cancellationToken = default) =>
        new Call(this, Operation.Charge, key, cost).DecideAsync(cancellationToken);

    /// <inheritdoc cref="Refund"/>
    public ValueTask RefundAsync(Key key, long cost = 1, long? at = null, CancellationToken cancellationToken = default) =>
        Call.Refund(this, key, cost, at).EditAsync(cancellationToken);

    /// <inheritdoc cref="Block"/>
    public ValueTask BlockAsync(Key key, TimeSpan duration, CancellationToken cancellationToken = default) =>
        new Call(this, Operation.Block, key, 0, Microseconds.From(duration)).EditAsync(cancellationToken);

    /// <inheritdoc cref="Reset"/>
    public ValueTask ResetAsync(Key key, CancellationToken cancellationToken = default) =>
        new Call(this, Operation.Reset, key, 0).EditAsync(cancellationToken);

    /// <inheritdoc cref="Usage"/>
    public ValueTask<IReadOnlyList<RuleUsage>> UsageAsync(Key key, CancellationToken cancellationToken = default) => Store.IsRemote
        ? RemoteCall.Usage(this, key, cancellationToken)
        : LocalCall.Run((limiter: this, key), static call => call.limiter.Usage(call.key), cancellationToken);

    /// <inheritdoc cref="Keys"/>
    public async IAsyncEnumerable<Key> KeysAsync(
        bool blocked = false, [EnumeratorCancellation] CancellationToken cancellationToken = default)
    {
        using KeysHandle listing = StartListing(blocked);
        while (await RemoteCall.NextKey(listing, cancellationToken).ConfigureAwait(false) is byte[] key)
        {
            yield return key;
        }
    }
}
