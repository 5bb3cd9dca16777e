using System.Runtime.InteropServices;

namespace Sluicegate.Interop;

/// <summary><c>sluicegate_decision</c>.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly record struct NativeDecision
{
    public readonly uint Size;
    public readonly uint Allowed;
    public readonly uint Reason;
    public readonly uint Degraded;
    public readonly uint Rule;
    public readonly uint Index;
    public readonly long Limit;
    public readonly long Remaining;
    public readonly long RetryAfter;
    public readonly long ResetAfter;
    public readonly long Delay;
    public readonly long Cost;
    public readonly long At;

    public unsafe NativeDecision() => Size = (uint)sizeof(NativeDecision);
}

/// <summary><c>sluicegate_grant</c>.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly struct NativeGrant
{
    public readonly uint Size;
    public readonly uint Allowed;
    public readonly uint Reason;
    public readonly uint Degraded;
    public readonly long Limit;
    public readonly long Remaining;
    public readonly long Count;
    public readonly nint Lease;

    public unsafe NativeGrant() => Size = (uint)sizeof(NativeGrant);
}

/// <summary><c>sluicegate_item</c>.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly unsafe struct NativeItem(nint limiter, byte* key, nuint keyLength, long cost)
{
    public readonly uint Size = (uint)sizeof(NativeItem);
    public readonly nint Limiter = limiter;
    public readonly byte* Key = key;
    public readonly nuint KeyLength = keyLength;
    public readonly long Cost = cost;
}

/// <summary><c>sluicegate_limiter_options</c>.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly unsafe struct NativeLimiterOptions(bool shadow, nint onError)
{
    public readonly uint Size = (uint)sizeof(NativeLimiterOptions);
    public readonly uint Shadow = shadow ? 1u : 0u;
    public readonly nint OnError = onError;
}

/// <summary><c>sluicegate_in_flight_options</c>.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly unsafe struct NativeInFlightOptions(bool shadow, nint onError, long* lease, long* maxHold)
{
    public readonly uint Size = (uint)sizeof(NativeInFlightOptions);
    public readonly uint Shadow = shadow ? 1u : 0u;
    public readonly nint OnError = onError;
    public readonly long* Lease = lease;
    public readonly long* MaxHold = maxHold;
}

/// <summary><c>sluicegate_call</c>.</summary>
[StructLayout(LayoutKind.Sequential)]
internal unsafe struct NativeCall(Operation operation)
{
    public readonly uint Size = (uint)sizeof(NativeCall);
    public readonly Operation Operation = operation;
    public nint Handle;
    public byte* Key;
    public nuint KeyLength;
    public long Cost;
    public long Duration;
    public long* At;
    public nint Name;
    public NativeItem* Items;
    public nuint Count;
    public nint Request;
    public uint Status;
}

/// <summary><c>sluicegate_reply</c>.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly unsafe struct NativeReply(NativeDecision* decision, NativeGrant* grant)
{
    public readonly uint Size = (uint)sizeof(NativeReply);
    public readonly NativeDecision* Decision = decision;
    public readonly nint Text;
    public readonly long Sleep;
    public readonly NativeGrant* Grant = grant;
    public readonly long Number;
    public readonly nint Admission;
}
