namespace Sluicegate;

/// <summary>How an override picks its keys. Of those that match a key, the earliest kind here decides.</summary>
public enum OverrideKind
{
    /// <summary>Exactly one key.</summary>
    Key,

    /// <summary>Each key that is an address in a network. The smallest network decides.</summary>
    Network,

    /// <summary>Each key that begins with a prefix. The longest prefix decides.</summary>
    Prefix,

    /// <summary>Every key.</summary>
    All,
}
