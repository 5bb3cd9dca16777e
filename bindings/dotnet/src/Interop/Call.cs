using System.Buffers;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Sluicegate.Interop;

/// <summary>An operation on one key, as a value. Its microseconds are a max_wait, a refund's time or a block's length.</summary>
internal readonly unsafe struct Call(Limiter limiter, Operation operation, Key key, long cost, long microseconds = 0, bool hasTime = false)
{
    private const int StackRoom = 256;

    public Limiter Limiter => limiter;

    public static Call Refund(Limiter limiter, Key key, long cost, long? at) =>
        new(limiter, Operation.Refund, key, cost, at.GetValueOrDefault(), at.HasValue);

    /// <summary>
    /// A consume on a short ASCII key, in a form that is compiled into its caller. That saves setting up the call into native code
    /// each time, and copying the decision.
    /// </summary>
    [SkipLocalsInit]
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static Decision Consume(Limiter limiter, Key key, long cost)
    {
        Unsafe.SkipInit(out ShortKey bytes);
        return key.Text is string text && Ascii.FromUtf16(text, bytes, out int length) == OperationStatus.Done
            ? new Call(limiter, Operation.Consume, default, cost).Send(Operation.Consume, (nint)(&bytes), (nuint)length)
            : new Call(limiter, Operation.Consume, key, cost).Run();
    }

    /// <summary>The sync path of every operation. It allocates nothing. The result of a refund, a block or a reset means nothing.</summary>
    [SkipLocalsInit]
    public Decision Run()
    {
        byte* bytes = stackalloc byte[StackRoom];
        return key.TryWrite(new Span<byte>(bytes, StackRoom), out int length) ? Send(operation, (nint)bytes, (nuint)length) : RunWithLongKey();
    }

    public Task<Reply> Start() => AsyncCall.Start(operation, limiter.Handle, key, cost, microseconds, hasTime ? microseconds : null);

    public ValueTask<Decision> DecideAsync(CancellationToken cancellationToken) => limiter.Store.IsRemote
        ? RemoteCall.Decide(this, cancellationToken)
        : LocalCall.Run(this, static call => call.Run(), cancellationToken);

    public ValueTask EditAsync(CancellationToken cancellationToken) => limiter.Store.IsRemote
        ? RemoteCall.Edit(this, cancellationToken)
        : LocalCall.Run(this, static call => { call.Run(); }, cancellationToken);

    private Decision RunWithLongKey()
    {
        int room = key.Room;
        byte* bytes = (byte*)NativeMemory.Alloc((nuint)room);
        try
        {
            key.TryWrite(new Span<byte>(bytes, room), out int length);
            return Send(operation, (nint)bytes, (nuint)length);
        }
        finally
        {
            NativeMemory.Free(bytes);
        }
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    private Decision Send(Operation which, nint bytes, nuint length)
    {
        // The library refuses a freed handle, and keeps one that is in use alive. Counting references here as well
        // would only add two atomic operations to every decision.
        LimiterHandle owner = limiter.Handle;
        nint handle = owner.DangerousGetHandle();
        var decision = new NativeDecision();
        nint error = 0;
        long at = microseconds;
        int status = which switch
        {
            Operation.Consume => Native.LimiterConsume(handle, bytes, length, cost, &decision, &error),
            Operation.Peek => Native.LimiterPeek(handle, bytes, length, cost, &decision, &error),
            Operation.Reserve => Native.LimiterReserve(handle, bytes, length, cost, microseconds, &decision, &error),
            Operation.Charge => Native.LimiterCharge(handle, bytes, length, cost, &decision, &error),
            Operation.Refund => Native.LimiterRefund(handle, bytes, length, cost, hasTime ? &at : null, &error),
            Operation.Block => Native.LimiterBlock(handle, bytes, length, microseconds, &error),
            Operation.Reset => Native.LimiterReset(handle, bytes, length, &error),
            _ => throw new UnreachableException(),
        };
        GC.KeepAlive(owner);
        Status.Check(status, error);
        return new Decision(limiter, decision);
    }

    [InlineArray(64)]
    private struct ShortKey
    {
        public byte First;
    }
}
