using Microsoft.Win32.SafeHandles;

namespace Sluicegate.Interop;

/// <summary>Owns a <c>sluicegate_store</c>.</summary>
internal sealed class StoreHandle() : SafeHandleZeroOrMinusOneIsInvalid(ownsHandle: true)
{
    protected override bool ReleaseHandle()
    {
        Native.StoreFree(handle);
        return true;
    }
}

/// <summary>Owns a <c>sluicegate_limiter</c>.</summary>
internal sealed class LimiterHandle() : SafeHandleZeroOrMinusOneIsInvalid(ownsHandle: true)
{
    protected override bool ReleaseHandle()
    {
        Native.LimiterFree(handle);
        return true;
    }
}

/// <summary>Owns a <c>sluicegate_keys</c>.</summary>
internal sealed class KeysHandle() : SafeHandleZeroOrMinusOneIsInvalid(ownsHandle: true)
{
    protected override bool ReleaseHandle()
    {
        Native.KeysFree(handle);
        return true;
    }
}

/// <summary>Owns a <c>sluicegate_waiter</c>.</summary>
internal sealed class WaiterHandle() : SafeHandleZeroOrMinusOneIsInvalid(ownsHandle: true)
{
    protected override bool ReleaseHandle()
    {
        Native.WaiterFree(handle);
        return true;
    }
}

/// <summary>Owns a <c>sluicegate_in_flight_limiter</c>.</summary>
internal sealed class InFlightLimiterHandle() : SafeHandleZeroOrMinusOneIsInvalid(ownsHandle: true)
{
    protected override bool ReleaseHandle()
    {
        Native.InFlightLimiterFree(handle);
        return true;
    }
}

/// <summary>Owns a <c>sluicegate_acquirer</c>.</summary>
internal sealed class AcquirerHandle() : SafeHandleZeroOrMinusOneIsInvalid(ownsHandle: true)
{
    protected override bool ReleaseHandle()
    {
        Native.AcquirerFree(handle);
        return true;
    }
}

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

/// <summary>Owns a <c>sluicegate_gate</c>.</summary>
internal sealed class GateHandle() : SafeHandleZeroOrMinusOneIsInvalid(ownsHandle: true)
{
    protected override bool ReleaseHandle()
    {
        Native.GateFree(handle);
        return true;
    }
}
