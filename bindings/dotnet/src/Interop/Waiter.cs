namespace Sluicegate.Interop;

/// <summary>Steps the library's waiter on .NET's timers. Freeing a waiter before it is done refunds its reservation.</summary>
internal static class Waiter
{
    public static Decision Wait(ReadOnlySpan<LimitItem> items, TimeSpan? timeout, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        using WaiterHandle waiter = NativeItems.NewWaiter(items, Microseconds.FromTimeout(timeout));
        Decision decision;
        while (Step(waiter, items, out decision) is long sleep)
        {
            Pause.Sleep(sleep, cancellationToken);
        }

        return decision;
    }

    public static ValueTask<Decision> WaitAsync(LimitItem[] items, TimeSpan? timeout, CancellationToken cancellationToken) =>
        NativeItems.AreRemote(items) ? WaitRemotely(items, timeout, cancellationToken) : WaitLocally(items, timeout, cancellationToken);

    private static async ValueTask<Decision> WaitLocally(LimitItem[] items, TimeSpan? timeout, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        using WaiterHandle waiter = NativeItems.NewWaiter(items, Microseconds.FromTimeout(timeout));
        Decision decision;
        while (Step(waiter, items, out decision) is long sleep)
        {
            await Pause.SleepAsync(sleep, cancellationToken).ConfigureAwait(false);
        }

        return decision;
    }

    private static async ValueTask<Decision> WaitRemotely(LimitItem[] items, TimeSpan? timeout, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        WaiterHandle waiter = NativeItems.NewWaiter(items, Microseconds.FromTimeout(timeout));
        Task<Reply> step = AsyncCall.Start(Operation.WaiterStep, waiter);
        try
        {
            Reply reply;
            while ((reply = (await step.WaitAsync(cancellationToken).ConfigureAwait(false)).Checked()).Sleep != 0)
            {
                await Pause.SleepAsync(reply.Sleep, cancellationToken).ConfigureAwait(false);
                step = AsyncCall.Start(Operation.WaiterStep, waiter);
            }

            waiter.Dispose();
            return new Decision(items[reply.Decision.Index].Limiter, reply.Decision);
        }
        catch
        {
            await Pause.ForUndoing(Cancel(waiter, step));
            throw;
        }
    }

    /// <summary>Refunds whatever the steps took. The last may still be in flight, and may yet end the wait.</summary>
    private static async Task Cancel(WaiterHandle waiter, Task lastStep)
    {
        using (waiter)
        {
            await lastStep.ConfigureAwait(false);
            await AsyncCall.Start(Operation.WaiterCancel, waiter).ConfigureAwait(false);
        }
    }

    /// <summary>Gives the microseconds to sleep before the next step, or null and the decision.</summary>
    private static long? Step(WaiterHandle waiter, ReadOnlySpan<LimitItem> items, out Decision decision)
    {
        var native = new NativeDecision();
        Status.Check(Native.WaiterStep(waiter, out long sleep, ref native, out nint error), error);
        decision = new Decision(items[(int)native.Index].Limiter, native);
        return sleep == 0 ? null : sleep;
    }
}
