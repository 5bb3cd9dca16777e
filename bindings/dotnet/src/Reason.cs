namespace Sluicegate;

/// <summary>Why a decision or a lease is as it is. A later library may give values that have no name here.</summary>
public enum Reason
{
    /// <summary>The call fits every rule.</summary>
    Ok = 0,

    /// <summary>A rule refuses it for now.</summary>
    Limited = 1,

    /// <summary>The key is blocked.</summary>
    Blocked = 2,

    /// <summary>No wait helps: the cost is more than a rule can ever admit.</summary>
    TooLarge = 3,

    /// <summary>The store failed, and the failure policy refuses.</summary>
    StoreError = 4,
}
