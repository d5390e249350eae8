# In force until a tenant publishes its own. With no rules, nothing matches,
# and what matches nothing is reviewed.
name: default
text: A person reviews every refund.
