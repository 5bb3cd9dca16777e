using System.Runtime.InteropServices;

namespace Sluicegate.Interop;

/// <summary>A request, as a gate sees it. It has at least one part. <c>Applied</c> is null if it can meet no other gate.</summary>
internal readonly record struct RequestInfo(List<Part> Parts, Addresses Addresses = default, string? Route = null, string? Applied = null)
{
    public bool IsRemote => Parts.Exists(static part => part.IsRemote);
}

/// <summary>Where a request came from. <c>Client</c> is the address that the framework has worked out.</summary>
internal readonly record struct Addresses(string? Peer, string? ForwardedFor = null, string? Forwarded = null, string? Client = null)
{
    /// <summary>Stands for the client of a framework that believes every proxy.</summary>
    public const string TrustsEveryone = "*";
}

/// <summary>One limit on a request. Its limiter is of either kind, and a null key is the client's.</summary>
internal readonly record struct Part(SafeHandle? Limiter, bool IsRemote, Key? Key, long Cost, bool PerRoute);
