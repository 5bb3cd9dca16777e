namespace Sluicegate.Interop;

/// <summary>A wait for a slot. It holds no slot between its steps.</summary>
internal static class Acquirer
{
    public static Lease Acquire(InFlightLimiter limiter, Key key, TimeSpan timeout, int priority, CancellationToken cancellationToken)
    {
        using AcquirerHandle acquirer = Start(limiter, key, timeout, priority, cancellationToken);
        var grant = new NativeGrant();
        while (true)
        {
            Status.Check(Native.AcquirerStep(acquirer, out long sleep, ref grant, out nint error), error);
            if (sleep == 0)
            {
                break;
            }

            Steps.Pause(acquirer, cancellationToken);
        }

        var lease = new Lease(limiter.Name, new Grant(grant));
        if (cancellationToken.IsCancellationRequested)
        {
            lease.Dispose();
            throw new OperationCanceledException(cancellationToken);
        }

        return lease;
    }

    public static async ValueTask<Lease> AcquireAsync(
        InFlightLimiter limiter, Key key, TimeSpan timeout, int priority, CancellationToken cancellationToken)
    {
        using AcquirerHandle acquirer = Start(limiter, key, timeout, priority, cancellationToken);
        Reply reply = await Steps.FinishAsync(acquirer, Operation.AcquirerStep, last => GiveBack(limiter, last), cancellationToken)
            .ConfigureAwait(false);
        return new Lease(limiter.Name, reply.Grant);
    }

    private static AcquirerHandle Start(InFlightLimiter limiter, Key key, TimeSpan timeout, int priority, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        (byte[] bytes, long microseconds) = (key.ToArray(), Microseconds.FromTimeout(timeout));
        Status.Check(
            Native.AcquirerNewWithPriority(limiter.Handle, bytes, (nuint)bytes.Length, microseconds, priority, out AcquirerHandle acquirer, out nint error),
            error);
        return acquirer;
    }

    /// <summary>A step that was in flight may yet have brought a slot.</summary>
    private static async Task GiveBack(InFlightLimiter limiter, Reply last)
    {
        var lease = new Lease(limiter.Name, last.Grant);
        await lease.DisposeAsync().ConfigureAwait(false);
    }
}
