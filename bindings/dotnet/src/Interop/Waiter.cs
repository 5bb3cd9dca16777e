namespace Sluicegate.Interop;

/// <summary>Steps the library's waiter on .NET's timers. Freeing a waiter before it is done refunds its reservation.</summary>
internal static class Waiter
{
    public static Decision Wait(ReadOnlySpan<LimitItem> items, TimeSpan? timeout, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        using WaiterHandle waiter = NativeItems.NewWaiter(items, Microseconds.FromTimeout(timeout));
        Decision decision;
        while (Step(waiter, items, out decision) is int sleep)
        {
            // The token's own WaitHandle throws once its source is disposed.
            using var never = new ManualResetEventSlim(false, spinCount: 0);
            never.Wait(sleep, cancellationToken);
        }

        return decision;
    }

    public static async ValueTask<Decision> WaitAsync(LimitItem[] items, TimeSpan? timeout, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        using WaiterHandle waiter = NativeItems.NewWaiter(items, Microseconds.FromTimeout(timeout));
        Decision decision;
        while (Step(waiter, items, out decision) is int sleep)
        {
            await Task.Delay(sleep, cancellationToken).ConfigureAwait(false);
        }

        return decision;
    }

    /// <summary>Gives the milliseconds to sleep before the next step, or null and the decision.</summary>
    private static int? Step(WaiterHandle waiter, ReadOnlySpan<LimitItem> items, out Decision decision)
    {
        var native = new NativeDecision();
        Status.Check(Native.WaiterStep(waiter, out long sleep, ref native, out nint error), error);
        decision = new Decision(items[(int)native.Index].Limiter, native);

        // A timer holds under 25 days, and waking early does no harm.
        return sleep == 0 ? null : (int)Math.Min((sleep + 999) / 1000, int.MaxValue);
    }
}
