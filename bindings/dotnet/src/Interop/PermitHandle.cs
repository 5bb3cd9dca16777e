using Microsoft.Win32.SafeHandles;

namespace Sluicegate.Interop;

/// <summary>Owns a <c>sluicegate_pass</c>. Freeing it releases its slots, and never waits for the network.</summary>
internal sealed class PermitHandle : SafeHandleZeroOrMinusOneIsInvalid
{
    public PermitHandle(nint permit) : base(ownsHandle: true) => SetHandle(permit);

    /// <summary>Refunds the request if that status doesn't count. It does nothing a second time, or once the permit is freed.</summary>
    public void Settle(int status)
    {
        Status.Check(Native.PassSettle(handle, (uint)status, out nint error), error);
        GC.KeepAlive(this);
    }

    /// <inheritdoc cref="Settle"/>
    public async Task SettleAsync(int status)
    {
        Task<Reply> reply = AsyncCall.Start(new NativeCall { Operation = (uint)Operation.Settle, Handle = handle, Status = (uint)status });
        GC.KeepAlive(this);
        (await reply.ConfigureAwait(false)).Checked();
    }

    protected override bool ReleaseHandle()
    {
        Native.PassFree(handle);
        return true;
    }
}
