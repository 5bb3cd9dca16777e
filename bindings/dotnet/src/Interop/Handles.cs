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
