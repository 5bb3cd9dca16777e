using System.Runtime.InteropServices;

namespace Sluicegate.Interop;

/// <summary>A request, as a gate sees it. It has at least one part.</summary>
internal readonly record struct RequestInfo(List<Part> Parts, string? Peer = null, string? ForwardedFor = null, string? Route = null)
{
    public bool IsRemote => Parts.Exists(static part => part.IsRemote);
}

/// <summary>One limit on a request. Its limiter is of either kind, and a null key is the client's.</summary>
internal readonly record struct Part(SafeHandle? Limiter, bool IsRemote, Key? Key, long Cost, bool PerRoute);
