namespace Sluicegate.Interop;

/// <summary>A wait for rate limits. Freeing a waiter before it is done leaves nothing counted.</summary>
internal static class Waiter
{
    public static Decision Wait(ReadOnlySpan<LimitItem> items, TimeSpan? timeout, int priority, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        using WaiterHandle waiter = NativeItems.NewWaiter(items, Microseconds.FromTimeout(timeout), priority);
        var decision = new NativeDecision();
        while (true)
        {
            Status.Check(Native.WaiterStep(waiter, out long sleep, ref decision, out nint error), error);
            if (sleep == 0)
            {
                return new Decision(items[(int)decision.Index].Limiter, decision);
            }

            Steps.Pause(waiter, cancellationToken);
        }
    }

    public static async ValueTask<Decision> WaitAsync(LimitItem[] items, TimeSpan? timeout, int priority, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        WaiterHandle waiter = NativeItems.NewWaiter(items, Microseconds.FromTimeout(timeout), priority);
        NativeDecision decision = await FinishAsync(waiter, cancellationToken).ConfigureAwait(false);
        waiter.Dispose();
        return new Decision(items[decision.Index].Limiter, decision);
    }

    /// <summary>If this throws, it also sees to the freeing of the waiter.</summary>
    public static async ValueTask<NativeDecision> FinishAsync(WaiterHandle waiter, CancellationToken cancellationToken) =>
        (await Steps.FinishAsync(waiter, Operation.WaiterStep, _ => Cancel(waiter), cancellationToken).ConfigureAwait(false)).Decision;

    /// <summary>Gives back all that the waiter holds, and frees it.</summary>
    public static async Task Cancel(WaiterHandle waiter)
    {
        using (waiter)
        {
            await AsyncCall.Start(Operation.WaiterCancel, waiter).ConfigureAwait(false);
        }
    }
}
