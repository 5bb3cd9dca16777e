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

/// <summary><c>sluicegate_gate_options</c>.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly unsafe struct NativeGateOptions(nint trustedProxies, nint count, nint headers, nint message)
{
    public readonly uint Size = (uint)sizeof(NativeGateOptions);
    public readonly nint TrustedProxies = trustedProxies;
    public readonly nint Count = count;
    public readonly nint Headers = headers;
    public readonly nint Message = message;
}

/// <summary><c>sluicegate_part</c>.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly unsafe struct NativePart(bool perRoute, nint limiter, NativeBytes key, long cost)
{
    public readonly uint Size = (uint)sizeof(NativePart);
    public readonly uint PerRoute = perRoute ? 1u : 0u;
    public readonly nint Limiter = limiter;
    public readonly NativeBytes Key = key;
    public readonly long Cost = cost;
}

/// <summary><c>sluicegate_request</c>.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly unsafe struct NativeRequest(NativeBytes peer, NativeBytes forwardedFor, NativeBytes route, NativePart* parts, nuint count)
{
    public readonly uint Size = (uint)sizeof(NativeRequest);
    public readonly NativeBytes Peer = peer;
    public readonly NativeBytes ForwardedFor = forwardedFor;
    public readonly NativeBytes Route = route;
    public readonly NativePart* Parts = parts;
    public readonly nuint Count = count;
}

/// <summary>A pointer and the length that follows it.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly unsafe struct NativeBytes(byte* data, nuint length)
{
    public readonly byte* Data = data;
    public readonly nuint Length = length;
}

/// <summary><c>sluicegate_admission</c>.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly unsafe struct NativeAdmission(NativeDecision* decision)
{
    public readonly uint Size = (uint)sizeof(NativeAdmission);
    public readonly uint Status;
    public readonly uint Reason;
    public readonly uint HasDecision;
    public readonly NativeDecision* Decision = decision;
    public readonly long Delay;
    public readonly nint Headers;
    public readonly nint Body;
    public readonly nint Pass;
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
    public NativeRequest* Request;
    public uint Status;
}

/// <summary><c>sluicegate_reply</c>.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly unsafe struct NativeReply(NativeDecision* decision, NativeGrant* grant, NativeAdmission* admission)
{
    public readonly uint Size = (uint)sizeof(NativeReply);
    public readonly NativeDecision* Decision = decision;
    public readonly nint Text;
    public readonly long Sleep;
    public readonly NativeGrant* Grant = grant;
    public readonly long Number;
    public readonly NativeAdmission* Admission = admission;
}
