<?xml version="1.0" encoding="UTF-8"?>
<nexml xmlns="http://www.nexml.org/2009" xmlns:phen="http://www.bioontologies.org/obd/schema/pheno" version="0.9">
  <otus id="taxa"/>
  <characters id="matrix" otus="taxa">
    <format>
      <states id="s1">
        <state id="s1a" symbol="0" label="arched">
          <meta property="ps:describesPhenotype"><phen:phenotype><phen:phenotype_character>
            <phen:bearer><phen:typeref about="FISH:0000003"/></phen:bearer>
            <phen:quality><phen:typeref about="PATO:0000406"/></phen:quality>
          </phen:phenotype_character></phen:phenotype></meta>
        </state>
        <state id="s1b" symbol="1" label="otherwise"/>
      </states>
      <states id="s2">
        <state id="s2a" symbol="0" label="bent like a sickle">
          <meta property="ps:describesPhenotype"><phen:phenotype><phen:phenotype_character>
            <phen:bearer><phen:typeref about="FISH:0000004"/></phen:bearer>
            <phen:quality><phen:typeref about="http://purl.obolibrary.org/obo/PATO_0000406"/></phen:quality>
          </phen:phenotype_character></phen:phenotype></meta>
        </state>
        <state id="s2b" symbol="1" label="otherwise"/>
      </states>
      <states id="s3">
        <state id="s3a" symbol="0" label="lacking">
          <meta property="ps:describesPhenotype"><phen:phenotype><phen:phenotype_character>
            <phen:bearer>
              <phen:typeref about="FISH:0000007"><phen:qualifier relation="BFO:0000050">
                <phen:holds_in_relation_to><phen:typeref about="FISH:0000003"/></phen:holds_in_relation_to>
              </phen:qualifier></phen:typeref>
            </phen:bearer>
            <phen:quality><phen:typeref about="PATO:0000462"/></phen:quality>
          </phen:phenotype_character></phen:phenotype></meta>
        </state>
        <state id="s3b" symbol="1" label="otherwise"/>
      </states>
      <states id="s4">
        <state id="s4a" symbol="0" label="lacking">
          <meta property="ps:describesPhenotype"><phen:phenotype><phen:phenotype_character>
            <phen:bearer><phen:typeref about="FISH:0000006"/></phen:bearer>
            <phen:quality><phen:typeref about="PATO:0000462"/></phen:quality>
          </phen:phenotype_character></phen:phenotype></meta>
        </state>
        <state id="s4b" symbol="1" label="otherwise"/>
      </states>
      <char id="c1" states="s1" label="Dorsal fin"/>
      <char id="c2" states="s2" label="Anal fin "/>
      <char id="c3" states="s3" label="Free edge of the dorsal fin"/>
      <char id="c4" states="s4" label="Jaws"/>
    </format>
  </characters>
</nexml>
