TOOLS := deploy/local/tools.sh
# The tests mostly wait on the API server, so many can share a core.
TEST := cargo test --locked --workspace
IGNORED := $(TEST) --test behaviour -- --ignored
SOME_ON_NODE := deploy/local/on-node.sh $(IGNORED) --test-threads 2
ON_NODE := $(SOME_ON_NODE) real_node

# The newest of each is in deploy/local/env.sh.
OLDEST_KUBERNETES := 1.30
OLDEST_SPARK := 3.5.10
OTHER_SPARKS := 4.0.5 4.1.4 4.2.0

.PHONY: demo test test-quick test-heavy test-real-node test-matrix test-oldest-kubernetes test-outside test-apache test-kubeflow test-clients test-rollout lint generate bench

# Gives an option for a variable of make's command line. One from the environment never picks a cluster.
option = $(if $(findstring command line,$(origin $2)),$1 "$$$2")

demo: ## Run Spark Pi, and kill a replica in mid-job. DEMO_KUBECONFIG=FILE names a cluster of your own
	@deploy/local/demo.sh $(call option,--kubeconfig,DEMO_KUBECONFIG) $(call option,--context,DEMO_CONTEXT) $(call option,--image,DEMO_IMAGE)

test: test-quick test-heavy test-real-node ## All of the next three

test-quick: ## Unit tests, and behaviour on a real API server
	@$(TOOLS) control-plane linters
	$(TEST) -- --test-threads 8

test-heavy: ## A short burst, a short fault run, 1,000 namespaces, and the comparison with spark-submit
	@$(TOOLS) control-plane spark
	$(IGNORED) --test-threads 1 load:: neighbours:: sockets:: spark_submit:: spark_executors::

test-real-node: ## The newest Spark, and a job of each API with the oldest, on a real kubelet where one can run
	@$(ON_NODE)
	@FIRESTEEL_SPARK=$(OLDEST_SPARK) $(SOME_ON_NODE) real_node::pi_runs real_node_kubeflow::

test-matrix: test-real-node ## Also every test with each older Spark, and behaviour on the oldest Kubernetes
	@set -e; for version in $(OLDEST_SPARK) $(OTHER_SPARKS); do FIRESTEEL_SPARK=$$version $(ON_NODE) --skip guide; done
	@$(MAKE) test-oldest-kubernetes

test-oldest-kubernetes:
	@$(TOOLS) control-plane@$(OLDEST_KUBERNETES) linters
	KUBEBUILDER_ASSETS=$$(bash -c 'source deploy/local/env.sh && echo "$$TOOLS"')/control-plane@$(OLDEST_KUBERNETES) \
		$(TEST) --test behaviour -- --test-threads 8

test-outside: ## Against real Kueue, Jaeger, kstatus and the cron parser of Kubernetes, which Go builds in about ten minutes
	@$(TOOLS) control-plane kueue jaeger
	$(IGNORED) kueue:: jaeger:: gitops:: cron::

test-apache: ## To and from Apache's operator. Set APACHE_COMMAND and APACHE_CRDS
	@$(TOOLS) control-plane
	$(IGNORED) --test-threads 1 apache::

test-kubeflow: ## To and from Kubeflow's operator, and its recordings. Set KUBEFLOW_COMMAND, KUBEFLOW_CRDS and KUBEFLOW_LIVES
	@$(TOOLS) control-plane spark
	$(IGNORED) kubeflow_operator::

test-clients: ## Airflow's operator and the Kubeflow SDK, on the real node
	@$(TOOLS) airflow sdk
	@deploy/local/on-node.sh $(IGNORED) --test-threads 1 clients::

test-rollout: ## The platform guide on the real node, beginning with the last release
	@released=$$(deploy/local/released.sh) && RELEASED=$$released $(ON_NODE)_platform

lint: ## rustfmt, clippy, and the linters of the scripts, workflows, examples and chart
	@deploy/local/lint.sh

generate: ## Rewrite the CRDs, docs/settings.md and deploy/operator.yaml
	@deploy/local/generate.sh

bench: ## Measure a burst. BENCH takes other arguments of loadtest
	@$(TOOLS) control-plane
	cargo build --release --locked --workspace
	target/release/loadtest $(or $(BENCH),burst)
