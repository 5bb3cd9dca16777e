using Sluicegate.Interop;

namespace Sluicegate;

/// <summary>The keys that an override is for: one <see cref="Key"/>, a <see cref="Network"/>, a <see cref="Prefix"/> or <see cref="All"/>.</summary>
public sealed record OverrideTarget
{
    // The array is copied, so that its owner can't change the target.
    private OverrideTarget(OverrideKind kind, Key pattern) => (Kind, Pattern) = (kind, pattern.ToArray());

    /// <summary>Every key. Each still has a count of its own.</summary>
    public static OverrideTarget All { get; } = new(OverrideKind.All, "");

    /// <summary>How it picks its keys.</summary>
    public OverrideKind Kind { get; }

    /// <summary>The key, the network or the prefix; empty for <see cref="All"/>.</summary>
    public Key Pattern { get; }

    /// <summary>Exactly this key, which is never read as a pattern.</summary>
    public static OverrideTarget Key(Key key) => new(OverrideKind.Key, key);

    /// <summary>Each key that is an address in a network, such as <c>10.0.0.0/8</c>.</summary>
    public static OverrideTarget Network(string network) => new(OverrideKind.Network, Setting.Required("the network", network));

    /// <summary>Each key that begins with this text or these bytes, such as <c>trial:</c>.</summary>
    public static OverrideTarget Prefix(Key prefix) => new(OverrideKind.Prefix, prefix);

    internal static OverrideTarget Of(OverrideKind kind, string pattern) => new(kind, pattern);
}
