namespace Sluicegate.Interop;

/// <summary>Steps the library's wait for a slot on .NET's timers. It holds nothing between its steps.</summary>
internal static class Acquirer
{
    public static Lease Acquire(InFlightLimiter limiter, Key key, TimeSpan timeout, CancellationToken cancellationToken)
    {
        using AcquirerHandle acquirer = Start(limiter, key, timeout, cancellationToken);
        var grant = new NativeGrant();
        while (true)
        {
            Status.Check(Native.AcquirerStep(acquirer, out long sleep, ref grant, out nint error), error);
            if (sleep == 0)
            {
                break;
            }

            Pause.Sleep(sleep, cancellationToken);
        }

        var lease = new Lease(new Grant(grant));
        if (cancellationToken.IsCancellationRequested)
        {
            lease.Dispose();
            throw new OperationCanceledException(cancellationToken);
        }

        return lease;
    }

    /// <summary>On a local store each step is answered at once.</summary>
    public static async ValueTask<Lease> AcquireAsync(
        InFlightLimiter limiter, Key key, TimeSpan timeout, CancellationToken cancellationToken)
    {
        using AcquirerHandle acquirer = Start(limiter, key, timeout, cancellationToken);
        while (true)
        {
            Reply reply = await StepAsync(acquirer, cancellationToken).ConfigureAwait(false);
            if (reply.Sleep == 0)
            {
                return new Lease(reply.Grant);
            }

            await Pause.SleepAsync(reply.Sleep, cancellationToken).ConfigureAwait(false);
        }
    }

    private static AcquirerHandle Start(InFlightLimiter limiter, Key key, TimeSpan timeout, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        (byte[] bytes, long microseconds) = (key.ToArray(), Microseconds.FromTimeout(timeout));
        Status.Check(
            Native.AcquirerNew(limiter.Handle, bytes, (nuint)bytes.Length, microseconds, out AcquirerHandle acquirer, out nint error),
            error);
        return acquirer;
    }

    private static async ValueTask<Reply> StepAsync(AcquirerHandle acquirer, CancellationToken cancellationToken)
    {
        Task<Reply> step = AsyncCall.Start(Operation.AcquirerStep, acquirer);
        try
        {
            return (await step.WaitAsync(cancellationToken).ConfigureAwait(false)).Checked();
        }
        catch (OperationCanceledException)
        {
            await Pause.ForUndoing(GiveBack(step));
            throw;
        }
    }

    /// <summary>A step that is in flight may yet bring a slot.</summary>
    private static async Task GiveBack(Task<Reply> step)
    {
        var lease = new Lease((await step.ConfigureAwait(false)).Grant);
        await lease.DisposeAsync().ConfigureAwait(false);
    }
}
