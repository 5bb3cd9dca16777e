using Microsoft.Win32.SafeHandles;

namespace Sluicegate.Interop;

/// <summary>Owns a <c>sluicegate_lease</c>. Freeing it releases the lease, and never waits for the network.</summary>
internal sealed class LeaseHandle : SafeHandleZeroOrMinusOneIsInvalid
{
    public LeaseHandle(nint lease) : base(ownsHandle: true) => SetHandle(lease);

    protected override bool ReleaseHandle()
    {
        Native.LeaseFree(handle);
        return true;
    }
}
