/** Set by the throw-away cluster that enforces NetworkPolicies. */
export const ENFORCED = Boolean(process.env.K8S_POLICIES);

/** Lets the pods with these labels reach every port of the shared release, whatever its own policies say. */
export async function admit(cluster: any, name: string, matchLabels: object) {
  const policies = await cluster.list('networkpolicies', 'app.kubernetes.io/instance=fission');
  await cluster.apply(
    ...policies.map(({ apiVersion, kind, metadata, spec }) => ({
      apiVersion,
      kind,
      metadata: { name: `${metadata.name}-${name}`, labels: { admits: name } },
      spec: { podSelector: spec.podSelector, ingress: [{ from: [{ podSelector: { matchLabels } }] }] },
    })),
  );
}
